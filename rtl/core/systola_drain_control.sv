// The drain lanes' controls, each registered from the stage before the one it acts in.
module systola_drain_control
  import systola_config_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic           clk_i,
    input  step_t          stages_i [1:VectorStoreStage],
    output drain_control_t control_o
);
  // The rows of a set of drain parameters.
  localparam logic [2:0] Shift = 0, Multiplier = 1, OffsetLow = 2, OffsetHigh = 3, Slope = 4, Low = 5, High = 6;
  // Entering stage k of the lanes, a step is at stage Before + k of the unit.
  localparam int Before = VectorOperandStage - 1;

  function automatic logic sets(int stage, logic [2:0] row);
    return stages_i[Before+stage].loads_parameter && stages_i[Before+stage].flags == SetDrain
        && stages_i[Before+stage].index[2:0] == row;
  endfunction

  always_ff @(posedge clk_i) begin
    for (int k = 0; k < DrainCycles; k++) begin
      control_o.active[k] <= stages_i[Before+k].writes_local || stages_i[Before+k].loads_parameter;
    end
    control_o.takes_narrowed <= stages_i[Before+1].action == ActionCopyOut;
    control_o.sets_shift <= sets(0, Shift);
    control_o.sets_multiplier <= sets(2, Multiplier);
    control_o.sets_offset_low <= sets(2, OffsetLow);
    control_o.sets_offset_high <= sets(2, OffsetHigh);
    control_o.sets_slope <= sets(5, Slope);
    control_o.sets_entry <= stages_i[Before+5].loads_parameter && stages_i[Before+5].flags == SetTable
        && stages_i[Before+5].index[0];
    control_o.entry <= stages_i[Before+5].index[1+:$bits(control_o.entry)];
    control_o.uses_slope <= (stages_i[Before+6].flags & DrainActivationMask) == ActivationSlope;
    control_o.uses_table <= (stages_i[Before+6].flags & DrainActivationMask) == ActivationTable;
    control_o.sets_low <= sets(9, Low);
    control_o.sets_high <= sets(9, High);
    control_o.bypasses <= stages_i[Before+11].action != ActionDrain;
    control_o.takes_maximum <= (stages_i[Before+11].flags & DrainMaximum) != '0;
  end
endmodule
