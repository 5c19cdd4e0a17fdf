// Part of class Tensor:
