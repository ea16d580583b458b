systola_test(rtl systola_sim)
