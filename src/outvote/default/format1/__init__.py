"""The models of tables that format-1 files hold. They only score and explain.

Nothing here may change a number: the constants are those that such files were scored with.
Features are numbered through the schema's numbers and then its categories.
"""
