"""What a claim is: its domains, its statements, its cases and points. Read `definition` first."""
