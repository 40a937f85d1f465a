file(REMOVE_RECURSE ${root})
