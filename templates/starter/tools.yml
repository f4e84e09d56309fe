# A fixed token goes in `auth`. `{basic}` is for HTTP Basic authentication.
# auth: "Authorization: Bearer {token}"

# An app that needs a session gets `login`. Its cookies go with every call.
# login:
#   path: /login
#   send: {username: "{username}", password: "{password}"}
#   session: cookie.SID  # or body.data.token, or header.X-Token

tools:
  # Replace this with one tool for each thing that people ask the app to do.
  - name: get_home_page
    description: Get the app's first page, to see that it answers.
    method: GET
    path: /

  # - name: add_note
  #   description: Add a note.
  #   method: POST
  #   path: /rpc
  #   send: {method: notes.add, params: ["{title}"]}  # without `send`, the arguments are the body
  #   required: [title]
  #   arguments:
  #     title: {type: string}
  #   ok: {error: null}  # for errors that come with HTTP 200
