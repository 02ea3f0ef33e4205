"""The numbers behind searches, certificates, sweeps and figures."""
