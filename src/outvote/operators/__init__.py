"""What a fitted table model is made of: a graph of small operators on rows.

Model files hold these graphs, so an operator's name, fields and result never change once released.
To compute something else, add another. The code that fits a graph can change freely.
"""
