def write_results(recipe, out): pass
