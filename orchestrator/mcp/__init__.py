"""The face for editors and other agents: the Model Context Protocol on standard input and output."""
