"""How a jaxpr is read, whatever the arithmetic. Read `walk` first.

`accepted` lists the primitives that may be read, and `library` the functions of JAX that may be
traced. Whatever is on neither list is refused.
"""
