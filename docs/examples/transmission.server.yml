version: 1
name: Transmission
api: http://web:9091/transmission
auth:
  - "Authorization: Basic {basic}"
  - "X-Transmission-Session-Id: {session}"
login:  # any request without the header gets 409, and the value to use
  path: /rpc
  session: header.X-Transmission-Session-Id
  renew_on: [409]
ok: {result: success}
tools:
  - name: list_torrents
    description: List the torrents, with their progress.
    method: POST
    path: /rpc
    read_only: true
    send: {method: torrent-get, arguments: {fields: [id, name, status, percentDone]}}
  - name: add_torrent
    description: Add a magnet link or a torrent file.
    method: POST
    path: /rpc
    send: {method: torrent-add, arguments: {filename: "{link}", metainfo: "{file}"}}
    arguments:
      link: {type: string}
      file: {type: string, format: binary}
