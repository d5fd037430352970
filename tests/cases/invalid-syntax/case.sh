printf 'def client(:\n    pass\n' > mcp/search.py
