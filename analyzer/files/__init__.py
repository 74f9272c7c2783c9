"""A repository as files: the work tree, git's trees, standard input and ignore rules."""
