"""What a rule is, and the rules for any YAML file. They are below `lint` because `serve` uses them too."""
