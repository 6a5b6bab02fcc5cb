# This workflow has never been tried on a runner of Gitea or Forgejo.
# It has secrets even for a fork, so add no checkout of the pull request.
name: reviewkit

on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  pull_request_review:
    types: [submitted]

jobs:
  # Keep this name, which tells the bot that the job is not your CI.
  reviewkit-event:
    # Name the bot's account here, so that its own comments take no runner.
    if: github.event.sender.login != 'reviewkit'
    runs-on: ubuntu-latest
    container: golang:1.26
    # Gitea before 1.26 ignores this, so two reviews can overlap there.
    concurrency:
      group: reviewkit-${{ github.event.pull_request.number || github.event.issue.number }}-${{ github.event.comment.id }}
    steps:
      - name: Build reviewkit
        # Git sends the token to this server alone.
        env:
          GIT_CONFIG_COUNT: "1"
          GIT_CONFIG_KEY_0: http.${{ github.server_url }}/.extraHeader
          GIT_CONFIG_VALUE_0: "Authorization: token ${{ secrets.REVIEWKIT_TOKEN }}"
        run: |
          git init -q /tmp/reviewkit
          git -C /tmp/reviewkit fetch --depth 1 "$GITHUB_SERVER_URL/YOUR-ACCOUNT/reviewkit.git" COMMIT
          git -C /tmp/reviewkit checkout -q FETCH_HEAD
          go build -C /tmp/reviewkit -o /tmp/reviewkit-bin/ ./examples/reviewkit
      - name: Handle the event
        run: /tmp/reviewkit-bin/reviewkit event --post
        env:
          GITEA_SERVER_URL: ${{ github.server_url }}
          GITEA_TOKEN: ${{ secrets.REVIEWKIT_TOKEN }}
