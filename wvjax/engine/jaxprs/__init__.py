"""Walking and compiling jaxprs, and the rules that both interpreters share. Read `walk` first."""
