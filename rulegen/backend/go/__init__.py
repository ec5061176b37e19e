"""The `go` target."""
