systola_test(explore systola_explore)
