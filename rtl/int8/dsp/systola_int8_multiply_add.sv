// One DSP on the core's clock. result_o is a_i times b_i of three cycles ago, plus c_i of two cycles ago.
module systola_int8_multiply_add #(
    /* verilator lint_off UNUSEDPARAM */  // Both generations behave alike.
    parameter int Generation = 2
    /* verilator lint_on UNUSEDPARAM */
) (
    input  logic               clk_i,
    input  logic signed [24:0] a_i,
    input  logic signed [17:0] b_i,
    input  logic signed [47:0] c_i,
    output logic signed [47:0] result_o
);
`ifdef SYNTHESIS
  systola_int8_dsp #(
      .Generation(Generation)
  ) u_dsp (
      .clk_i,
      .a_i({{5{a_i[24]}}, a_i}),
      .loads_a1_i(1'b0),
      .loads_a2_i(1'b1),
      .d_i(27'b0),
      .loads_d_i(1'b0),
      .takes_d_i(1'b0),
      .b_i($unsigned(b_i)),
      .c_i($unsigned(c_i)),
      .cascade_i(48'b0),
      .cascade_o(),
      .p_o(result_o)
  );
`else
  logic signed [47:0] product_q, sum_q;

  always_ff @(posedge clk_i) begin
    product_q <= 48'(64'(a_i) * 64'(b_i));
    sum_q <= product_q + c_i;
    result_o <= sum_q;
  end
`endif
endmodule
