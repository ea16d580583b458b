// The sizes, types and arithmetic that follow from the architecture in systola_config_pkg.
package systola_core_pkg;
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;

  // A core that lacks a capability leaves some of these unused.
  /* verilator lint_off UNUSEDPARAM */

  // Numbers.

  localparam int LongBits = ParameterBits + LongExtraBits;
  localparam int WideBits = WideSums ? 64 : 2 * DataBits + 1;

  // A type for each role. Weights and parameters come from local memory, each in the low bits of a lane.
  typedef logic signed [DataBits-1:0] scalar_t;
  typedef logic signed [WeightBits-1:0] weight_t;
  typedef logic signed [ParameterBits-1:0] parameter_t;
  typedef logic signed [LongBits-1:0] long_t;  // a parameter that takes two rows
  typedef logic signed [AccumulatorBits-1:0] sum_t;
  typedef logic signed [WideBits-1:0] wide_t;  // holds any intermediate result
  typedef logic [ArraySize-1:0][DataBits-1:0] vector_t;
  typedef logic [ArraySize-1:0][WeightBits-1:0] weights_t;
  typedef logic [ArraySize-1:0][AccumulatorBits-1:0] sums_t;

  localparam scalar_t One = scalar_t'(1) << FractionBits;
  localparam wide_t Half = wide_t'(1) << (FractionBits - 1);

  function automatic logic fits(wide_t value, int bits);
    wide_t top;
    top = value >>> (bits - 1);
    return top == '0 || top == '1;
  endfunction

  function automatic wide_t extreme(logic negative, int bits);
    wide_t lowest;
    lowest = '1 << (bits - 1);
    return negative ? lowest : ~lowest;
  endfunction

  function automatic scalar_t saturate(wide_t value);
    return scalar_t'(fits(value, DataBits) ? value : extreme(value[WideBits-1], DataBits));
  endfunction

  // Rounds and saturates a number with twice the fraction bits, to which Half has been added. That rounded ties up, so
  // clearing the low bit of a tie takes it to even with no second adder.
  function automatic scalar_t round_biased(wide_t biased);
    // Spelt out, since without wide sums every cell has one, and nested calls double the simulator's code.
    return biased >>> (FractionBits + DataBits - 1) == biased >>> (WideBits - 1)
        ? biased[FractionBits+:DataBits] & ~DataBits'(biased[FractionBits-1:0] == '0)
        : {1'b0, {(DataBits - 1) {1'b1}}} ^ {DataBits{biased[WideBits-1]}};
  endfunction

  function automatic sum_t widen(scalar_t value);
    return sum_t'(value) <<< FractionBits;
  endfunction

  // Memories.

  localparam int LocalBits = index_bits(LocalDepth);
  localparam int AccumulatorAddressBits = index_bits(AccumulatorDepth);
  localparam int LocalBanks = (LocalDepth + LocalBankDepth - 1) / LocalBankDepth;
  localparam int AccumulatorBanks = (AccumulatorDepth + AccumulatorBankDepth - 1) / AccumulatorBankDepth;

  typedef logic [LocalBits-1:0] local_address_t;
  typedef logic [AccumulatorAddressBits-1:0] accumulator_address_t;
  typedef logic [index_bits(LocalBanks)-1:0] local_bank_t;
  typedef logic [index_bits(AccumulatorBanks)-1:0] accumulator_bank_t;

  typedef struct packed {
    logic valid;
    local_address_t address;
  } local_request_t;

  typedef struct packed {
    logic valid;
    accumulator_address_t address;
  } accumulator_request_t;

  function automatic local_bank_t local_bank(local_address_t address);
    return local_bank_t'(address >> $clog2(LocalBankDepth));
  endfunction

  function automatic accumulator_bank_t accumulator_bank(accumulator_address_t address);
    return accumulator_bank_t'(address >> $clog2(AccumulatorBankDepth));
  endfunction

  // The array.

  localparam int Strips = (ArraySize + StripColumns - 1) / StripColumns;
  localparam int ProductBits = DataBits + WeightBits;
  localparam int ArraySumBits = WideSums ? smaller(AccumulatorBits, ProductBits + $clog2(ArraySize)) : DataBits;
  localparam int RingBits = $clog2(larger(64, 3 * (ArraySize + 1)));

  typedef logic signed [ArraySumBits-1:0] partial_sum_t;
  // Counts down as rows are loaded. The low bits address the ring; the rest tell its laps apart.
  typedef logic [RingBits+5:0] ring_position_t;

  typedef struct packed {
    logic valid;
    logic [RingBits-1:0] position;
  } ring_write_t;

  // The lowest position that the loader may fill.
  typedef struct packed {
    logic valid;
    ring_position_t position;
  } ring_floor_t;

  // The vector unit.

  // The array's accumulator accesses that a step issued now would meet: at its read, and at its write for each delay.
  typedef struct packed {
    accumulator_request_t read;
    accumulator_request_t [MultiplyDelay:0] writes;
  } reservations_t;

  // Units and their commands. Sizes are counts less one.

  localparam int SizeBits = larger(Address0Bits, 8);
  localparam int VectorAddressBits = larger(AccumulatorAddressBits, $clog2(larger(TableParameterRows, IdentityBytes)));

  typedef logic [SizeBits-1:0] size_t;
  typedef logic [2:0] stride_t;
  typedef logic [RegisterBits-1:0] register_t;

  typedef struct packed {
    simd_op_e  op;
    register_t left;
    register_t right;
    register_t destination;
  } simd_t;

  typedef struct packed {
    local_address_t address;
    stride_t stride;
    size_t size;
  } local_run_t;

  typedef struct packed {
    local_run_t run;
    logic [DramBits-1:0] dram_address;
    stride_t dram_stride;
  } move_command_t;

  typedef struct packed {
    local_run_t run;
    logic zeros;
    ring_position_t top;  // where its first vector goes
  } weights_command_t;

  typedef struct packed {
    local_run_t run;
    accumulator_address_t accumulator_address;
    stride_t accumulator_stride;
    logic zeros;
    logic adds;
    logic starts_tile;  // weights were loaded since the last MatMul
  } matmul_command_t;

  typedef struct packed {
    opcode_e opcode;
    logic [3:0] flags;
    simd_t simd;
  } operation_t;

  typedef struct packed {
    operation_t operation;
    logic [Address0Bits-1:0] address0;
    stride_t stride0;
    logic [VectorAddressBits-1:0] address1;
    stride_t stride1;
    size_t size;
  } vector_command_t;

  // One instruction as each kind of unit would run it. Only the unit that is told to push takes its command.
  typedef struct packed {
    move_command_t move;
    weights_command_t weights;
    matmul_command_t matmul;
    vector_command_t vector_unit;
  } commands_t;

  typedef struct packed {
    logic push;
    logic released;  // one more of the queued commands is free of hazards
    logic stopped;
  } unit_control_t;

  typedef struct packed {
    logic room;
    logic offered;
    logic started;
    logic retired;
  } unit_status_t;

  // Fewer than 2 ** InFlightBits instructions of a unit are ever unfinished. Proofs take a smaller machine.
`ifdef SYSTOLA_PROOF
  localparam int InFlightBits = 3;
  localparam bit ShortQueues = 1'b1;
`else
  localparam int InFlightBits = 8;
  localparam bit ShortQueues = 1'b0;
`endif

  function automatic int queue_depth(unit_e unit);
    return ShortQueues ? 4 : unit_queue_depth(unit);
  endfunction

  function automatic int history_depth(int usual);
    return ShortQueues ? smaller(usual, 2) : usual;
  endfunction

  // Decoding.

  typedef struct packed {
    operation_t operation;
    logic [Address0Bits-1:0] address0;
    stride_t stride0;
    logic [Address1Bits-1:0] address1;
    stride_t stride1;
    size_t size;
    setting_t setting;  // of a Configure
    unit_e unit;
    logic legal;
    logic reads_local;
    logic writes_local;
    logic uses_accumulators;  // through operand 1
    logic writes_accumulator0;  // a SIMD's write, through operand 0
  } instruction_t;

  // The scoreboard compares chunks of 2 ** HazardChunkShift vectors, or a sixteenth of a small memory.
  localparam int LocalChunkShift = smaller(HazardChunkShift, larger(LocalBits - 4, 0));
  localparam int DramChunkShift = smaller(HazardChunkShift, larger(DramBits - 4, 0));
  localparam int LocalChunkBits = LocalBits - LocalChunkShift;
  localparam int DramChunkBits = DramBits - DramChunkShift;

  typedef struct packed {
    logic [Units-1:0] unit;  // one-hot, or none
    logic reads_local;
    logic writes_local;
    logic starts_tile;
    logic [LocalChunkBits-1:0] local_first;
    logic [LocalChunkBits-1:0] local_last;
    logic [DramChunkBits-1:0] dram_first;
    logic [DramChunkBits-1:0] dram_last;
    logic [AccumulatorBanks-1:0] banks;
  } footprint_t;

  typedef struct packed {
    instruction_t instruction;
    footprint_t footprint;
    logic is_barrier;
  } decoded_t;

  // An instruction's ticket is its number within its unit, from 1: it is done once the unit's count of finished
  // instructions has reached it.
  localparam int TicketBits = InFlightBits + 3;
  typedef logic [TicketBits-1:0] ticket_t;
  // Enough of a ticket to tell the unfinished ones apart, and so to see the count pass it.
  typedef logic [InFlightBits-1:0] short_ticket_t;

  typedef struct packed {
    logic valid;
    ticket_t ticket;
  } wait_t;

  // What only the monitor looks at.

  typedef struct packed {
    logic array_busy;
    logic tile_ready;
    handshake_t array_port;  // at local memory
    handshake_t dram_ports;  // all the movers' together
  } activity_t;

  /* verilator lint_on UNUSEDPARAM */
endpackage
