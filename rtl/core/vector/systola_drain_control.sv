// The drain lanes' controls, each registered from the stage before the one it acts in.
module systola_drain_control
  import systola_config_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic           clk_i,
    input  step_t          stages_i[IssuedStage:VectorStoreStage],
    output drain_control_t control_o
);
  if (DrainCycles != StageMerge + 1) begin : g_bad_depth
    $error("DrainCycles must be the number of stages in drain_stage_e.");
  end
  if (ParameterBits != DataBits) begin : g_bad_width
    $error("The drain's parameters travel in the place of its data, and must be as wide.");
  end

  // For each stage of the lanes, the step that is about to enter it.
  step_t entering[DrainCycles];
  for (genvar k = 0; k < DrainCycles; k++) begin : g_stage
    assign entering[k] = stages_i[VectorOperandStage-1+k];
  end

  always_ff @(posedge clk_i) begin
    for (int k = 0; k < DrainCycles; k++) begin
      control_o.active[k] <= entering[k].writes_local || entering[k].loads_parameter;
    end
    control_o.sets_shift <= loads_drain_row(entering[StageCoarseShift], DrainRowShift);
    control_o.takes_narrowed <= entering[StageFineShift].action == ActionCopyOut;
    control_o.sets_multiplier <= loads_drain_row(entering[StageScale], DrainRowMultiplier);
    control_o.sets_offset_low <= loads_drain_row(entering[StageScale], DrainRowOffsetLow);
    control_o.sets_offset_high <= loads_drain_row(entering[StageScale], DrainRowOffsetHigh);
    control_o.sets_slope <= loads_drain_row(entering[StageLookUp], DrainRowSlope);
    // An entry of the table is two rows, and is set as the second comes.
    control_o.sets_entry <= loads_parameters(entering[StageLookUp], SetTable) && entering[StageLookUp].index[0];
    control_o.entry <= entering[StageLookUp].index[1+:$bits(control_o.entry)];
    control_o.uses_slope <= (entering[StageChooseLine].flags & DrainActivationMask) == ActivationSlope;
    control_o.uses_table <= (entering[StageChooseLine].flags & DrainActivationMask) == ActivationTable;
    control_o.sets_low <= loads_drain_row(entering[StageRaise], DrainRowLow);
    control_o.sets_high <= loads_drain_row(entering[StageRaise], DrainRowHigh);
    control_o.bypasses <= entering[StageMerge].action != ActionDrain;
    control_o.takes_maximum <= (entering[StageMerge].flags & DrainMaximum) != '0;
  end
endmodule
