systola_test(graph systola_graph)
