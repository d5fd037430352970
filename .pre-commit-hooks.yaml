# Both hooks judge a whole project, so they take its folder in `args` and no file names.
- id: agentbake-check
  name: agentbake check
  description: Report the faults of an agent's plugins, MCP servers and skills.
  entry: agentbake check
  language: python
  pass_filenames: false
  always_run: true
- id: agentbake-build-check
  name: agentbake build --check
  description: Fail if the committed artifact differs from its sources.
  entry: agentbake build --check
  language: python
  pass_filenames: false
  always_run: true
