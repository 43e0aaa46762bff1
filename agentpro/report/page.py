def write_page(runs, path):
    pass
