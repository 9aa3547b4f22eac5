"""The markdown file of a session, in our layout or in the GSD workflow's, read leniently and edited in place."""
