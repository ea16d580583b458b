// One lane's way into and out of the wide accumulators of an extended core: Load's multiplier, the adder before the
// write port, and the narrowing of what SIMD and DataMove read.
module systola_wide_lane
  import systola_config_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic    clk_i,
    // A cycle before the operand.
    input  scalar_t local_i,
    input  logic    sets_multiplier_low_i,
    input  logic    sets_multiplier_high_i,
    // With the operand.
    input  sum_t    operand_i,
    input  logic    narrows_i,
    output scalar_t late_local_o,
    // With the operand, or later by the step's delay.
    input  logic    writes_i,
    input  logic    adds_i,
    input  addend_e addend_i,
    input  scalar_t result_i,
    // A cycle after their inputs.
    output scalar_t narrowed_o,
    output sum_t    sum_o
);
  localparam int NarrowBits = DataBits + FractionBits;

  long_t multiplier_q;
  logic signed [smaller(DataBits + LongBits, AccumulatorBits)-1:0] product_q;

  // The top bits are checked beside the rounding, not after it.
  function automatic scalar_t narrow(sum_t value);
    logic signed [NarrowBits:0] biased;
    biased = $bits(biased)'($signed(value[NarrowBits-1:0])) + $bits(biased)'(Half);
    if (!fits(wide_t'(value), NarrowBits)) return scalar_t'(extreme(value[AccumulatorBits-1], DataBits));
    return round_biased(wide_t'(biased));
  endfunction

  always_ff @(posedge clk_i) begin
    if (writes_i) begin
      sum_o <= (adds_i ? operand_i : '0)
          + (addend_i == AddendProduct ? sum_t'(product_q) : widen(addend_i == AddendLocal ? late_local_o : result_i));
    end
    if (narrows_i) narrowed_o <= narrow(operand_i);

    product_q <= local_i * multiplier_q;
    late_local_o <= local_i;
    if (sets_multiplier_low_i) multiplier_q[DataBits-1:0] <= local_i;
    if (sets_multiplier_high_i) multiplier_q[LongBits-1:DataBits] <= local_i[LongExtraBits-1:0];
  end
endmodule
