version: 1
name: aria2
api: http://web:6800
ok: {error: null}
tools:
  - name: add_download
    description: Add a download from a URL.
    method: POST
    path: /jsonrpc
    send: {jsonrpc: "2.0", id: 1, method: aria2.addUri, params: ["token:{token}", ["{url}"]]}
    required: [url]
    arguments:
      url: {type: string}
  - name: get_download
    description: Get the state of a download.
    method: POST
    path: /jsonrpc
    read_only: true
    send: {jsonrpc: "2.0", id: 1, method: aria2.tellStatus, params: ["token:{token}", "{gid}"]}
    fields: [result.gid, result.status, result.completedLength, result.files.uris.uri]
    required: [gid]
    arguments:
      gid: {type: string}
