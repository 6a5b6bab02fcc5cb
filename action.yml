name: reviewkit
description: Reviews pull requests, checks fixes and answers mentions, with no server.
branding:
  icon: eye
  color: blue

inputs:
  anthropic-api-key:
    description: The key for anthropic/… models. Other providers' variables go in the step's env.
  openai-api-key:
    description: The key for openai/… models.
  model:
    description: The model, as provider/model, unless the repository's config names one.
  name:
    description: The bot's handle and label. The default is reviewkit.
  github-token:
    description: The token that the bot reads and writes with.
    default: ${{ github.token }}
  post:
    description: With false, the result goes to the job summary and nothing is written to GitHub.
    default: "true"
  allow-resolve:
    description: With true, a writer may ask the bot to push fixes, as allowResolve in an operator's file also allows.
    default: "false"

runs:
  using: composite
  steps:
    - name: Download reviewkit
      id: download
      shell: bash
      env:
        TOKEN: ${{ inputs.github-token }}
      run: bash "$GITHUB_ACTION_PATH/.ci/action-download"

    - if: steps.download.outputs.build == 'true'
      uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with:
        go-version: 1.26.x
        # A job that holds secrets builds from nothing that another job left.
        cache: false

    - name: Build reviewkit
      if: steps.download.outputs.build == 'true'
      shell: bash
      env:
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/reviewkit-bin/" ./examples/reviewkit

    - name: Set up the sandbox
      id: sandbox
      shell: bash
      env:
        INPUT_ALLOW_RESOLVE: ${{ inputs.allow-resolve }}
      run: |
        sandbox=$("$RUNNER_TEMP/reviewkit-bin/reviewkit" event --allow-resolve="${INPUT_ALLOW_RESOLVE:-false}" --print-sandbox)
        if [[ $sandbox ]]; then echo resolve=true >>"$GITHUB_OUTPUT"; fi
        if [[ $sandbox == bwrap ]]; then bash "$GITHUB_ACTION_PATH/.ci/action-sandbox"; fi

    # The first release always installed Go, and resolve's checks may rely on it. A workflow
    # with allow-resolve is newer, and keeps the toolchain that it installed.
    - if: steps.sandbox.outputs.resolve == 'true' && steps.download.outputs.build != 'true' && inputs.allow-resolve != 'true'
      uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with:
        go-version: 1.26.x
        cache: false

    - name: Handle the event
      shell: bash
      # An expression inside the script would be run as code. These are only data.
      env:
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_ALLOW_RESOLVE: ${{ inputs.allow-resolve }}
      run: |
        export ANTHROPIC_API_KEY="${INPUT_ANTHROPIC_API_KEY:-${ANTHROPIC_API_KEY:-}}"
        export OPENAI_API_KEY="${INPUT_OPENAI_API_KEY:-${OPENAI_API_KEY:-}}"
        export REVIEWKIT_MODEL="${INPUT_MODEL:-${REVIEWKIT_MODEL:-}}"
        export REVIEWKIT_NAME="${INPUT_NAME:-${REVIEWKIT_NAME:-}}"
        export GITHUB_TOKEN="${INPUT_GITHUB_TOKEN:-${GITHUB_TOKEN:-}}"
        # With exec, a cancellation reaches the bot, which then ends its comment.
        exec "$RUNNER_TEMP/reviewkit-bin/reviewkit" event --post="$INPUT_POST" --allow-resolve="${INPUT_ALLOW_RESOLVE:-false}"
