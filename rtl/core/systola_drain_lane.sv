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
  localparam int SlopeFraction = DataBits - 3;
  localparam int EntryBits = $bits(control_i.entry);

  typedef logic signed [LongBits+DataBits:0] scaled_t;
  typedef logic signed [2*DataBits:0] line_t;
  typedef logic signed [2*DataBits-SlopeFraction:0] unclamped_t;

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
  scalar_t multiplier_q, slope_q, low_q, high_q, entry_slope, entry_intercept;

  // The number in a name is the stage that the register holds.
  scalar_t companion_q[1:DrainCycles-1];
  logic signed [CoarseBits-1:0] coarse1_q;
  logic fits1_q, negative1_q;
  long_t shifted2_q;
  scaled_t product3_q, scaled4_q;
  scalar_t value5_q, value6_q, value7_q, slope7_q, intercept7_q, intercept8_q, raised10_q, clamped11_q;
  line_t product8_q, line9_q;
  logic above10_q;

  systola_ram #(
      .Width(2 * DataBits),
      .Depth(2 ** EntryBits)
  ) u_table (
      .clk_i,
      .write_i(control_i.sets_entry),
      .write_address_i(control_i.entry),
      .data_i({companion_q[5], companion_q[6]}),
      .read_i(control_i.active[5]),
      .read_address_i(table_entry(value5_q)),
      .data_o({entry_slope, entry_intercept})
  );

  always_ff @(posedge clk_i) begin
    if (control_i.active[11]) begin
      data_o <= control_i.bypasses || (control_i.takes_maximum && companion_q[11] > clamped11_q) ? companion_q[11]
                                                                                                 : clamped11_q;
    end
    if (control_i.active[10]) clamped11_q <= above10_q || raised10_q > high_q ? high_q : raised10_q;
    if (control_i.active[9]) begin : raise
      unclamped_t value;
      value = unclamped_t'(line9_q >>> SlopeFraction);
      raised10_q <= value < unclamped_t'(low_q) ? low_q : scalar_t'(value);
      above10_q  <= !value[$bits(value)-1] && !fits(wide_t'(value), DataBits);
    end
    if (control_i.active[8]) line9_q <= product8_q + line_t'($signed({intercept8_q, 1'b1, (SlopeFraction - 1)'(0)}));
    if (control_i.active[7]) begin
      product8_q   <= value7_q * slope7_q;
      intercept8_q <= intercept7_q;
    end
    if (control_i.active[6]) begin
      // With no activation, the line is the identity.
      value7_q <= value6_q;
      slope7_q <= control_i.uses_table ? entry_slope
                : control_i.uses_slope && value6_q[DataBits-1] ? slope_q : scalar_t'(1) << SlopeFraction;
      intercept7_q <= control_i.uses_table ? entry_intercept : '0;
    end
    if (control_i.active[5]) value6_q <= value5_q;
    if (control_i.active[4]) value5_q <= saturate(wide_t'(scaled4_q) >>> (DataBits - 1 + DrainGuardBits));
    if (control_i.active[3]) scaled4_q <= product3_q + (scaled_t'(offset_q) <<< (DataBits - 1));
    if (control_i.active[2]) product3_q <= shifted2_q * multiplier_q;
    if (control_i.active[1]) begin : shift_fine
      logic signed [CoarseBits-1:0] fine;
      fine = coarse1_q >>> shift_q[2:0];
      shifted2_q <= fits1_q && fits(wide_t'(fine), LongBits) ? long_t'(fine) : long_t'(extreme(negative1_q, LongBits));
    end
    if (control_i.active[0]) begin : shift_coarse
      logic [3:0] fits_after;
      for (int k = 0; k < 4; k++) fits_after[k] = fits(wide_t'(operand_i), CoarseBits + 8 * k);
      coarse1_q <= CoarseBits'(wide_t'(operand_i) >>> {shift_q[4:3], 3'b0});
      fits1_q <= fits_after[shift_q[4:3]];
      negative1_q <= operand_i[AccumulatorBits-1];
    end

    if (control_i.sets_shift) shift_q <= companion_i[4:0];
    if (control_i.sets_multiplier) multiplier_q <= companion_q[2];
    if (control_i.sets_offset_low) offset_q[DataBits-1:0] <= companion_q[2];
    if (control_i.sets_offset_high) offset_q[LongBits-1:DataBits] <= companion_q[2][LongExtraBits-1:0];
    if (control_i.sets_slope) slope_q <= companion_q[5];
    if (control_i.sets_low) low_q <= companion_q[9];
    if (control_i.sets_high) high_q <= companion_q[9];

    // A stage holds its last companion, which is how an entry's intercept waits for its slope.
    for (int k = DrainCycles - 2; k >= 1; k--) begin
      if (control_i.active[k]) companion_q[k+1] <= k == 1 && control_i.takes_narrowed ? narrowed_i : companion_q[k];
    end
    if (control_i.active[0]) companion_q[1] <= companion_i;
  end
endmodule
