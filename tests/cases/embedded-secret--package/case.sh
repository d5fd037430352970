sed -i "s/TOKEN/ghp_$(printf 'a1B2c3%.0s' 1 2 3 4 5 6)/" plugins/acme/mcp.json
