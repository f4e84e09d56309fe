package: @@package_yaml@@
version: 0.0.1
name: @@name_yaml@@
min_os_version: 1.5.2

# The box makes these kinds of resource available in /lzcapp/run/resources.
import_resources:
  - kind: skills
  - kind: mcp-providers

permissions:
  required:
    # Adds a ticket to each user request. This app uses it to access other apps as that user.
    - lzcapp.user_delegate
    # For the model API, and for pip if the package was built offline.
    - net.internet
    # For a model on your own network.
    - net.lan
