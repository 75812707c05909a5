"""The ensembles that judge whole rows: a learnt one for tables, and seated panels for the rest."""
