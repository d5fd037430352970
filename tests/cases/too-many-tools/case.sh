cat > tools.lock <<END
{"format": 1, "servers": {"db": {"connection": "2c9efab9406e142cc083b1cdd1c43d51", "tools": [
$(seq -s , -f '{"name": "tool%g", "inputSchema": {}}' 1 130)
]}}}
END
