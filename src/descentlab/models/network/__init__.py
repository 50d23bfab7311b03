"""Models made of layers: networks, and softmax regression, which has just one."""
