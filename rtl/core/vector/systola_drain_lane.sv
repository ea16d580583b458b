// One lane of the drain: shift, multiply and offset, then a line from the slope or the table, then the clamp.
// data_o follows operand_i by DrainCycles. arch/extended.h defines the arithmetic.
//
// Beside each value travels a companion: the vector to take the maximum with, the data of a plain move, or a parameter.
// A parameter is set when it reaches the stage that uses it, so the drains before and after it need no gap.
module systola_drain_lane
  import systola_config_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic           clk_i,
    input  drain_control_t control_i,
    input  sum_t           operand_i,
    input  scalar_t        companion_i,
    input  scalar_t        narrowed_i,
    output scalar_t        data_o
);
  localparam int CoarseBits = LongBits + 7;
  localparam int MultiplierFraction = ParameterBits - 1;
  localparam int SlopeFraction = ParameterBits - 3;
  localparam int EntryBits = $bits(control_i.entry);

  // A product's register is no wider than the product: Yosys loses a repeated sign bit when it packs one into a DSP.
  typedef logic signed [LongBits+ParameterBits-1:0] scaled_t;
  typedef logic signed [LongBits+ParameterBits:0] offset_sum_t;
  typedef logic signed [DataBits+ParameterBits-1:0] sloped_t;
  typedef logic signed [DataBits+ParameterBits:0] line_t;
  typedef logic signed [DataBits+ParameterBits-SlopeFraction:0] unclamped_t;

  function automatic logic [EntryBits-1:0] table_entry(scalar_t value);
    logic [9:0] top;
    logic [2:0] octave;
    top = 10'({value[DataBits-1] ? ~value[DataBits-2:0] : value[DataBits-2:0], 10'b0} >> (DataBits - 1));
    octave = '0;
    for (int k = 1; k <= 7; k++) if (top[k+2]) octave = 3'(k);
    // The leading one is implied in all but the lowest octave.
    return {value[DataBits-1], octave, 3'(top >> (octave == '0 ? '0 : octave - 1'b1))};
  endfunction

  // Parameters.
  logic [4:0] shift_q;
  long_t offset_q;
  parameter_t multiplier_q, slope_q, low_q, high_q, entry_slope, entry_intercept;

  // What each stage leaves for the next, in their order.
  logic signed [CoarseBits-1:0] coarse_q;
  logic coarse_fits_q, negative_q;
  long_t shifted_q;
  scaled_t scaled_q;
  offset_sum_t offset_sum_q;
  scalar_t saturated_q, looked_up_q, line_input_q;
  parameter_t line_slope_q, line_intercept_q, late_intercept_q;
  sloped_t sloped_q;
  line_t activated_q;
  scalar_t raised_q, clamped_q;
  logic overflows_q;

  scalar_t companion_q[int'(StageFineShift):int'(StageMerge)];

  systola_ram #(
      .Width(2 * ParameterBits),
      .Depth(2 ** EntryBits)
  ) u_table (
      .clk_i,
      .write_i(control_i.sets_entry),
      .write_address_i(control_i.entry),
      .data_i({companion_q[StageLookUp], companion_q[StageChooseLine]}),
      .read_i(control_i.active[StageLookUp]),
      .read_address_i(table_entry(saturated_q)),
      .data_o({entry_slope, entry_intercept})
  );

  // From the last stage to the first.
  always_ff @(posedge clk_i) begin
    if (control_i.active[StageMerge]) begin
      data_o <= control_i.bypasses || (control_i.takes_maximum && companion_q[StageMerge] > clamped_q)
          ? companion_q[StageMerge] : clamped_q;
    end
    if (control_i.active[StageLower]) clamped_q <= overflows_q || raised_q > high_q ? high_q : raised_q;
    if (control_i.active[StageRaise]) begin : raise
      unclamped_t value;
      value = unclamped_t'(activated_q >>> SlopeFraction);
      raised_q <= value < unclamped_t'(low_q) ? low_q : scalar_t'(value);
      overflows_q <= !value[$bits(value)-1] && !fits(wide_t'(value), DataBits);
    end
    if (control_i.active[StageIntercept]) begin
      activated_q <= line_t'(sloped_q) + line_t'($signed({late_intercept_q, 1'b1, (SlopeFraction - 1)'(0)}));
    end
    if (control_i.active[StageSlope]) begin
      sloped_q <= line_input_q * line_slope_q;
      late_intercept_q <= line_intercept_q;
    end
    if (control_i.active[StageChooseLine]) begin
      // With no activation, the line is the identity.
      line_input_q <= looked_up_q;
      line_slope_q <= control_i.uses_table ? entry_slope
          : control_i.uses_slope && looked_up_q[DataBits-1] ? slope_q : parameter_t'(1) << SlopeFraction;
      line_intercept_q <= control_i.uses_table ? entry_intercept : '0;
    end
    if (control_i.active[StageLookUp]) looked_up_q <= saturated_q;
    if (control_i.active[StageSaturate]) begin
      saturated_q <= saturate(wide_t'(offset_sum_q) >>> (MultiplierFraction + DrainGuardBits));
    end
    if (control_i.active[StageOffset]) begin
      offset_sum_q <= offset_sum_t'(scaled_q) + (offset_sum_t'(offset_q) <<< MultiplierFraction);
    end
    if (control_i.active[StageScale]) scaled_q <= shifted_q * multiplier_q;
    if (control_i.active[StageFineShift]) begin : shift_fine
      logic signed [CoarseBits-1:0] fine;
      fine = coarse_q >>> shift_q[2:0];
      shifted_q <= coarse_fits_q && fits(wide_t'(fine), LongBits)
          ? long_t'(fine) : long_t'(extreme(negative_q, LongBits));
    end
    if (control_i.active[StageCoarseShift]) begin : shift_coarse
      logic [3:0] fits_after;
      for (int k = 0; k < 4; k++) fits_after[k] = fits(wide_t'(operand_i), CoarseBits + 8 * k);
      coarse_q <= CoarseBits'(wide_t'(operand_i) >>> {shift_q[4:3], 3'b0});
      coarse_fits_q <= fits_after[shift_q[4:3]];
      negative_q <= operand_i[AccumulatorBits-1];
    end

    if (control_i.sets_shift) shift_q <= companion_i[4:0];
    if (control_i.sets_multiplier) multiplier_q <= companion_q[StageScale];
    if (control_i.sets_offset_low) offset_q[ParameterBits-1:0] <= companion_q[StageScale];
    if (control_i.sets_offset_high) offset_q[LongBits-1:ParameterBits] <= companion_q[StageScale][LongExtraBits-1:0];
    if (control_i.sets_slope) slope_q <= companion_q[StageLookUp];
    if (control_i.sets_low) low_q <= companion_q[StageRaise];
    if (control_i.sets_high) high_q <= companion_q[StageRaise];

    // A stage holds its last companion, which is how an entry's intercept waits for its slope.
    for (int k = StageLower; k >= StageFineShift; k--) begin
      if (control_i.active[k]) begin
        companion_q[k+1] <= k == StageFineShift && control_i.takes_narrowed ? narrowed_i : companion_q[k];
      end
    end
    if (control_i.active[StageCoarseShift]) companion_q[StageFineShift] <= companion_i;
  end
endmodule
