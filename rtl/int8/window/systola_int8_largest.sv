// largest_o is the largest of the unsigned words of four cycles ago.
module systola_int8_largest
  import systola_config_pkg::*;
(
    input  logic        clk_i,
    input  logic [15:0] words_i[ArraySize],
    output logic [15:0] largest_o
);
  localparam int Leaves = 64;

  // Node n compares nodes 2n and 2n + 1. Near the leaves the wires are short, and two levels share a cycle.
  for (genvar n = 2 * Leaves - 1; n > 0; n--) begin : g_node
    localparam int Depth = $clog2(n + 1) - 1;
    /* verilator lint_off UNUSEDSIGNAL */  // A smaller array leaves some nodes out.
    logic [15:0] word;
    /* verilator lint_on UNUSEDSIGNAL */

    if (n >= Leaves + ArraySize) begin : g_absent
      assign word = '0;
    end else if (n >= Leaves) begin : g_leaf
      assign word = words_i[n-Leaves];
    end else begin : g_choice
      logic [15:0] chosen;

      if ((2 * n + 1) << (5 - Depth) >= Leaves + ArraySize) begin : g_one
        assign chosen = g_node[2*n].word;
      end else begin : g_two
        assign chosen = g_node[2*n].word > g_node[2*n+1].word ? g_node[2*n].word : g_node[2*n+1].word;
      end

      if (Depth == 5 || Depth == 3) begin : g_at_once
        assign word = chosen;
      end else begin : g_registered
        always_ff @(posedge clk_i) word <= chosen;
      end
    end
  end

  assign largest_o = g_node[1].word;
endmodule
