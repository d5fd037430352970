name: agentbake
description: Check an agent's plugins, MCP servers and skills, and annotate each fault on its line
inputs:
  project:
    description: The project's folder
    default: .
  command:
    description: "`check`, `build`, or `build --check` to fail when the committed artifact is stale"
    default: check
  strict:
    description: Whether warnings fail the step
    default: "false"
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.* ir backends compiler cli -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/agentbake
        key: agentbake-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/agentbake"
    - shell: bash
      # Inputs arrive as variables, so that they stay text and never become shell code.
      env:
        PROJECT: ${{ inputs.project }}
        COMMAND: ${{ inputs.command }}
        STRICT: ${{ inputs.strict }}
      run: |
        read -ra words <<< "$COMMAND"
        if [ "$STRICT" = true ]; then words+=(--strict); fi
        "$RUNNER_TEMP/agentbake/bin/agentbake" "${words[@]}" --format github -- "$PROJECT"
