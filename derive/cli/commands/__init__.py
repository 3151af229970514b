"""One module per subcommand. Each imports the API inside its function, so that --help is quick."""
