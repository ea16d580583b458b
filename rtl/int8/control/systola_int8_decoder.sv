// Finds each instruction's unit, one a cycle, and carries out Configure once the core is idle. It halts at an illegal
// instruction or a bus error. One cycle of latency. ready_o is combinational.
module systola_int8_decoder
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic             valid_i,
    output logic             ready_o,
    input  instruction_t     instruction_i,
    output logic             valid_o,
    input  logic             ready_i,
    output logic [Units-1:0] unit_o,
    output instruction_t     instruction_o,
    input  logic             idle_i,
    input  logic             dram_error_i,
    output halt_e            halt_o,
    output logic             occupied_o,
    // These tell of the instruction that left in the last cycle.
    output logic             dispatched_o,
    output logic             queued_o,
    output logic             configures_o,
    output setting_t         setting_o
);
  noop_t noop;
  drain_t drain;
  configure_t configure;
  logic [Units-1:0] unit;
  logic legal;

  assign noop = instruction_i;
  assign drain = instruction_i;
  assign configure = instruction_o;

  always_comb begin
    case (instruction_i.opcode)
      OpNoOp: unit = Units'(1) << noop.unit;
      OpLoad, OpIdentify: unit = Units'(1) << UnitReader;
      OpStore: unit = Units'(1) << UnitWriter;
      OpMatMul: unit = Units'(1) << UnitArray;
      OpFilter, OpMaximum, OpLaneMaximum: unit = Units'(1) << UnitWindow;
      OpDrain, OpLoadTable: unit = Units'(1) << UnitDrain;
      default: unit = '0;
    endcase
    legal = (unit != '0 || instruction_i.opcode == OpConfigure) && int'(instruction_i.wait_unit) <= Units;
    if (instruction_i.opcode == OpDrain) begin
      legal &= (drain.unit == UnitArray || drain.unit == UnitWindow) && drain.combination <= CombinationMultiply;
    end
  end

  logic legal_q, configures_q, quiet_q, running, leaves;

  assign running = halt_o == HaltNone;
  assign valid_o = occupied_o && running && legal_q && !configures_q;
  assign leaves = occupied_o && running && (legal_q ? (configures_q ? quiet_q : ready_i) : !ValidateInstructions);
  assign ready_o = !occupied_o || leaves;

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      {occupied_o, instruction_o, unit_o, legal_q} <= {valid_i, instruction_i, unit, legal};
      configures_q <= instruction_i.opcode == OpConfigure;
    end
    quiet_q <= idle_i && !valid_o;
    dispatched_o <= leaves;
    queued_o <= valid_o && ready_i;
    configures_o <= leaves && legal_q && configures_q;
    setting_o <= '{target: configure.register_number, value: configure.value};
    if (running) begin
      if (ValidateInstructions && occupied_o && !legal_q) halt_o <= HaltIllegalInstruction;
      if (dram_error_i) halt_o <= HaltDram0Error;
    end
    if (rst_i) begin
      {occupied_o, quiet_q, dispatched_o, queued_o, configures_o} <= '0;
      halt_o <= HaltNone;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{noop, drain, configure};

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && configures_o) configures_an_idle_core : assert (idle_i);
`endif
endmodule
