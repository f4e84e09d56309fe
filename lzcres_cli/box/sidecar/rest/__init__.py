"""A REST API as a source of tools. A call goes through `arguments`, `request` and `response`."""
