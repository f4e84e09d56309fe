"""Rules for the build file, the package metadata, the manifest and the archive."""
