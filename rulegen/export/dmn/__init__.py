"""The `dmn` target, in `document`, and the conversion of a DMN file to YAML, in `yaml_spec`."""
