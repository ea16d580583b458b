// One lane of systola_int8_sums. The last two sums have not reached the RAM's output yet, and come from registers.
module systola_int8_sum_lane
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
#(
    parameter bit HasMaximum = 1'b0
) (
    input  logic         clk_i,
    input  sum_control_t control_i,
    input  term_t        term_i  /*verilator public_flat_rd*/,
    output sum_t         head_o
);
  /*verilator no_inline_module*/
  (* ram_style = "distributed" *) sum_t queue[SumQueueDepth];
  sum_t stored, old, sum, finished_q, last_q, second_last_q;
  logic [15:0] larger;

  systola_ram #(
      .Width(AccumulatorBits),
      .Depth(AccumulatorDepth)
  ) u_accumulators (
      .clk_i,
      .write_i(control_i.writes),
      .write_address_i(control_i.write_address),
      .data_i(last_q),
      .read_i(1'b1),
      .read_address_i(control_i.read_address),
      .data_o(stored)
  );

  assign old = control_i.follows_last ? last_q : control_i.follows_second_last ? second_last_q : stored;
  assign larger = term_i[23:8] > old[23:8] ? term_i[23:8] : old[23:8];
  assign sum = HasMaximum && control_i.is_maximum ? sum_t'({larger, 8'b0}) : sum_t'(term_i) + old;

  always_ff @(posedge clk_i) begin
    finished_q <= sum;
    last_q <= control_i.empties ? '0 : sum;
    second_last_q <= last_q;
    if (control_i.pushes) queue[control_i.push_slot] <= finished_q;
  end

  assign head_o = queue[control_i.head_slot];
endmodule
