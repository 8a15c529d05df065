# Beside NFD, GFD and Akash's operator. This is the default: the daemons report, and nothing is written to a Node.
labelFamilies: []
