// Turns the drain's instructions into steps: one for each row of parameters, entry of a table, or sum. If the operand or
// the result is wide, a step goes before each sum, to read the operand's low digit and to leave room for the result's.
module systola_int8_drain_steps
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           offered_i,
    input  logic [127:0]   instruction_i,
    output logic           starts_o,
    input  logic           array_available_i,
    input  logic           window_available_i,
    output logic           valid_o,
    input  logic           ready_i,
    output drain_step_t    step_o,
    output logic           reads_o,
    output local_address_t address_o
);
  localparam int EntriesInVector = ArraySize / 8;

  typedef enum logic [2:0] {
    Idle,
    Parameters,
    LowDigit,
    Item,
    Entries
  } state_e;

  /* verilator lint_off UNUSEDSIGNAL */  // Only some of the fields are read.
  drain_t drain, drain_q;  // its addresses and its count move along
  load_table_t load;
  /* verilator lint_on UNUSEDSIGNAL */
  state_e state_q, first_state, item_state_q;
  logic has_operand, has_operand_q, from_window_q, moves;
  logic [8:0] number_q;
  logic [2:0] place_q;

  assign drain = instruction_i;
  assign load = instruction_i;
  assign has_operand = drain.combination != CombinationNone;
  assign first_state = drain.wide_result || (has_operand && drain.wide_source) ? LowDigit : Item;

  assign valid_o = state_q == Item ? (from_window_q ? window_available_i : array_available_i) : state_q != Idle;
  assign moves = valid_o && ready_i;
  assign starts_o = offered_i && (state_q == Idle || (moves && step_o.is_last));

  assign step_o = '{
          is_last: (state_q == Item || state_q == Entries) && drain_q.count == '0,
          is_parameter: state_q == Parameters,
          is_entry: state_q == Entries,
          number: number_q,
          place: place_q,
          is_low_digit: state_q == LowDigit,
          is_item: state_q == Item,
          from_window: from_window_q,
          wide_source: drain_q.wide_source,
          adds: drain_q.combination == CombinationAdd,
          multiplies: drain_q.combination == CombinationMultiply,
          uses_table: drain_q.uses_table,
          table_number: drain_q.table_number,
          wide_result: state_q == Item && drain_q.wide_result,
          result: drain_q.result,
          low_result: drain_q.low_result
      };

  always_comb begin
    unique case (state_q)
      LowDigit: {reads_o, address_o} = {has_operand_q && drain_q.wide_source, drain_q.low_source};
      Item: {reads_o, address_o} = {has_operand_q, drain_q.source};
      default: {reads_o, address_o} = {1'b1, drain_q.constants};
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (moves) begin
      number_q <= number_q + 1'b1;
      unique case (state_q)
        Parameters: begin
          drain_q.constants <= drain_q.constants + 1'b1;
          if (number_q[3:0] == 4'(ParameterRows - 1)) state_q <= item_state_q;
        end
        LowDigit: state_q <= Item;
        Item: begin
          state_q <= item_state_q;
          drain_q.count <= drain_q.count - 1'b1;
          drain_q.source <= drain_q.source + local_address_t'(drain_q.source_step);
          drain_q.low_source <= drain_q.low_source + local_address_t'(drain_q.source_step);
          drain_q.result <= drain_q.result + 1'b1;
          drain_q.low_result <= drain_q.low_result + 1'b1;
        end
        default: begin
          drain_q.count <= drain_q.count - 1'b1;
          place_q <= place_q == 3'(EntriesInVector - 1) ? '0 : place_q + 1'b1;
          if (place_q == 3'(EntriesInVector - 1)) drain_q.constants <= drain_q.constants + 1'b1;
        end
      endcase
      if (step_o.is_last) state_q <= Idle;
    end

    if (starts_o) begin
      drain_q <= drain;
      has_operand_q <= has_operand;
      from_window_q <= drain.unit == UnitWindow;
      item_state_q <= first_state;
      state_q <= drain.loads_constants ? Parameters : first_state;
      number_q <= '0;
      place_q <= '0;
      if (drain.opcode == OpLoadTable) begin
        state_q <= Entries;
        number_q <= load.entry;
        drain_q.constants <= load.source;
        drain_q.count <= $bits(drain.count)'(load.count);
      end
    end
    if (rst_i) state_q <= Idle;
  end
endmodule
