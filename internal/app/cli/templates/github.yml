name: reviewkit

on:
  pull_request:
    types: [opened, reopened, ready_for_review, synchronize, edited, labeled, unlabeled]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  pull_request_review:
    types: [submitted]

permissions: {}

jobs:
  reviewkit-event:
    # This only saves a runner. The bot decides who may ask.
    if: >-
      (contains(fromJSON('["pull_request", "pull_request_target"]'), github.event_name) &&
      (github.event.action != 'edited' || github.event.changes.title || github.event.changes.base)) ||
      (github.event.sender.type != 'Bot' &&
      (contains(github.event.comment.body || github.event.review.body, 'reviewkit') ||
      github.event.comment.in_reply_to_id))
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # to resolve threads
      pull-requests: write
      issues: write
      checks: write
      actions: read # to read why CI failed
      statuses: read
    concurrency:
      group: reviewkit-${{ github.event.pull_request.number || github.event.issue.number }}
      queue: max # or GitHub drops waiting requests
    steps:
      - uses: YOUR-ACCOUNT/reviewkit@COMMIT
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
