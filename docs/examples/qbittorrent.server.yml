version: 1
name: qBittorrent
api: http://web:8080/api/v2
login:
  path: /auth/login
  body: application/x-www-form-urlencoded
  send: {username: "{username}", password: "{password}"}
  session: cookie.SID
tools:
  - name: list_torrents
    description: List the torrents, with their progress.
    method: GET
    path: /torrents/info
    fields: [hash, name, state, progress, size]
    arguments:
      filter: {type: string, enum: [all, downloading, completed, paused]}
  - name: add_torrent
    description: Add magnet links or a torrent file.
    method: POST
    path: /torrents/add
    body: multipart/form-data
    ok: Ok.
    arguments:
      urls: {type: array, items: {type: string}, separator: "\n"}
      torrents: {type: string, format: binary}
