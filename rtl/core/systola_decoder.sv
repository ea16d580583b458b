// Decodes one instruction a cycle, works out what it touches, and checks that against the memories' depths.
// Three stages that stall together; ready_o is combinational.
module systola_decoder
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                                  clk_i,
    input  logic                                  rst_i,
    input  logic                                  valid_i,
    output logic                                  ready_o,
    input  logic         [8*InstructionBytes-1:0] bits_i,
    output logic                                  valid_o,
    input  logic                                  ready_i,
    output instruction_t                          instruction_o,
    output footprint_t                            footprint_o,
    output logic                                  is_barrier_o
);
  typedef logic [larger(SizeBits + 7, Address1Bits):0] reach_t;

  instruction_t fields, first_q, second_q;
  logic first_valid_q, second_valid_q;
  reach_t last0_q, last1_q;

  systola_fields u_fields (
      .bits_i,
      .instruction_o(fields)
  );

  function automatic logic below(reach_t address, longint depth);
    return longint'(address) < depth;
  endfunction

  logic in_range, is_probe;
  footprint_t footprint;

  always_comb begin
    in_range = 1'b1;
    if (second_q.reads_local || second_q.writes_local) in_range &= below(last0_q, longint'(LocalDepth));
    if (second_q.writes_accumulator0) in_range &= below(last0_q, longint'(AccumulatorDepth));
    if (second_q.uses_accumulators) in_range &= below(last1_q, longint'(AccumulatorDepth));
    if (second_q.unit == UnitDram0Read || second_q.unit == UnitDram0Write) in_range &= below(last1_q, Dram0Depth);
    if (second_q.unit == UnitDram1Read || second_q.unit == UnitDram1Write) in_range &= below(last1_q, Dram1Depth);
  end

  // Drivers end a run by writing the last local vector to DRAM0, so everything earlier must have landed before that.
  assign is_probe = second_q.unit == UnitDram0Write && second_q.address0 == Address0Bits'(LocalDepth - 1);

  always_comb begin
    footprint = '0;
    footprint.unit = Units'(1) << second_q.unit;
    footprint.reads_local = second_q.reads_local;
    footprint.writes_local = second_q.writes_local;
    footprint.local_first = second_q.address0[LocalChunkShift+:LocalChunkBits];
    footprint.local_last = last0_q[LocalChunkShift+:LocalChunkBits];
    footprint.dram_first = second_q.address1[DramChunkShift+:DramChunkBits];
    footprint.dram_last = last1_q[DramChunkShift+:DramChunkBits];
    if (second_q.uses_accumulators) begin
      footprint.banks = ('1 << accumulator_bank(accumulator_address_t'(second_q.address1)))
          & ~('1 << 1 << accumulator_bank(accumulator_address_t'(last1_q)));
    end
    if (second_q.writes_accumulator0) begin
      footprint.banks |= AccumulatorBanks'(1) << accumulator_bank(accumulator_address_t'(second_q.address0));
    end
  end

  assign ready_o = !valid_o || ready_i;

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      {valid_o, second_valid_q, first_valid_q} <= {second_valid_q, first_valid_q, valid_i};

      instruction_o <= second_q;
      instruction_o.legal <= second_q.legal && in_range;
      footprint_o <= footprint;
      is_barrier_o <= second_q.operation.opcode == OpConfigure || is_probe;

      second_q <= first_q;
      last0_q <= reach_t'(first_q.address0) + (reach_t'(first_q.size) << first_q.stride0);
      last1_q <= reach_t'(first_q.address1) + (reach_t'(first_q.size) << first_q.stride1);

      first_q <= fields;
    end
    if (rst_i) {valid_o, second_valid_q, first_valid_q} <= '0;
  end
endmodule
