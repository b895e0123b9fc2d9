"""What a competent user would write in place of wvsdb. Each function imports only what it needs, as a script would.

What a notebook would keep between calls, such as a table or a model, is kept.
"""
