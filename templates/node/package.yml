package: @@package_yaml@@
version: 0.0.1
name: @@name_yaml@@
min_os_version: 1.5.2
