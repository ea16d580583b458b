// One lane's way into and out of the wide accumulators: Load's multiplier, the adder before the write port, and the
// narrowing of what SIMD and DataMove read.
module systola_wide_lane
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic          clk_i,
    input  wide_control_t control_i,
    input  scalar_t       local_i,  // a cycle before the operand
    input  sum_t          operand_i,
    input  scalar_t       result_i,  // with the operand, or later by the step's delay
    // A cycle after their inputs.
    output scalar_t       late_local_o,
    output scalar_t       narrowed_o,
    output sum_t          sum_o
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
    if (control_i.writes) begin
      sum_o <= (control_i.adds ? operand_i : '0)
          + (HasScaledLoad && control_i.addend == AddendProduct
              ? sum_t'(product_q) : widen(control_i.addend == AddendLocal ? late_local_o : result_i));
    end
    if (control_i.narrows) narrowed_o <= narrow(operand_i);

    product_q <= local_i * multiplier_q;
    late_local_o <= local_i;
    if (control_i.sets_multiplier_low) multiplier_q[ParameterBits-1:0] <= parameter_t'(local_i);
    if (control_i.sets_multiplier_high) multiplier_q[LongBits-1:ParameterBits] <= local_i[LongExtraBits-1:0];
  end
endmodule
