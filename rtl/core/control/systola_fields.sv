// Splits an instruction into its fields, and says which unit runs it and what it touches. Combinational.
// `legal` does not yet cover addresses.
module systola_fields
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic [8*InstructionBytes-1:0] bits_i,
    output instruction_t                  instruction_o
);
  localparam int OperandBits = 8 * (InstructionBytes - 1);

  // A field may have no bits.
  function automatic logic [31:0] field(logic [8*InstructionBytes-1:0] bits, int first, int width);
    return 32'(bits >> first) & ~(32'hffffffff << width);
  endfunction

  opcode_e opcode;
  logic [3:0] flags;
  simd_t simd;
  logic [31:0] size, parameter_rows;
  logic is_move, to_local, counts_in_operand1, has_parameter_set, simd_fits;

  assign opcode = opcode_e'(bits_i[OperandBits+4+:4]);
  assign flags = bits_i[OperandBits+:4];
  assign simd = bits_i[Operand2Start+:$bits(simd_t)];
  assign counts_in_operand1 = opcode == OpLoadWeights || opcode == OpLoadParameters;
  assign size = counts_in_operand1 ? field(bits_i, Operand1Start, Address1Bits)
                                   : field(bits_i, Operand2Start, Operand2Bits);

  assign is_move = flags <= FlowLocalToDram1;
  assign to_local = flags == FlowDram0ToLocal || flags == FlowDram1ToLocal || flags == FlowAccumulatorToLocal;
  assign has_parameter_set = flags == SetLoad ? HasScaledLoad : HasDrain && (flags == SetDrain || flags == SetTable);
  assign parameter_rows = flags == SetLoad ? LoadParameterRows
                        : flags == SetDrain ? DrainParameterRows : TableParameterRows;
  assign simd_fits = int'(simd.left) <= SimdRegisters && int'(simd.right) <= SimdRegisters
      && int'(simd.destination) <= SimdRegisters;

  always_comb begin
    instruction_o = '0;
    instruction_o.operation = '{opcode: opcode, flags: flags, simd: simd};
    instruction_o.address0 = bits_i[0+:Address0Bits];
    instruction_o.stride0 = stride_t'(field(bits_i, Address0Bits, Stride0Bits));
    instruction_o.address1 = bits_i[Operand1Start+:Address1Bits];
    instruction_o.stride1 = stride_t'(field(bits_i, Operand1Start + Address1Bits, Stride1Bits));
    // A size beyond its bits is beyond every memory; only a load of zero weights may have one.
    instruction_o.size = size >> SizeBits != '0 ? '1 : size_t'(size);
    instruction_o.setting.target = bits_i[3:0];
    instruction_o.setting.value = 28'(field(bits_i, 4, smaller(28, OperandBits - 4)));
    instruction_o.unit = UnitVector;
    instruction_o.legal = size >> SizeBits == '0;
    case (opcode)
      OpNoOp, OpConfigure: begin
        instruction_o.unit  = UnitDecoder;
        instruction_o.legal = 1'b1;
      end
      OpMatMul: begin
        instruction_o.unit = UnitArray;
        instruction_o.reads_local = (flags & MatMulZeros) == '0;
        instruction_o.uses_accumulators = 1'b1;
      end
      OpDataMove: begin
        // The four DRAM flows are numbered as their units are.
        if (is_move) instruction_o.unit = unit_e'(flags[1:0]);
        else if (!to_local && flags != FlowLocalToAccumulator && flags != FlowLocalAddToAccumulator)
          instruction_o.legal = 1'b0;
        instruction_o.reads_local = !to_local;
        instruction_o.writes_local = to_local;
        instruction_o.uses_accumulators = !is_move;
      end
      OpLoadWeights: begin
        instruction_o.unit = UnitWeights;
        instruction_o.reads_local = (flags & LoadWeightsZeros) == '0;
        if (!instruction_o.reads_local) instruction_o.legal = 1'b1;
      end
      OpSimd: begin
        instruction_o.size = '0;
        instruction_o.legal = simd_fits;
        instruction_o.uses_accumulators = (flags & SimdReads) != '0;
        instruction_o.writes_accumulator0 = (flags & SimdWrites) != '0;
      end
      OpLoad, OpDrain: begin
        instruction_o.legal &= opcode == OpLoad ? HasScaledLoad
                                                : HasDrain && (flags & DrainActivationMask) <= ActivationTable;
        instruction_o.reads_local = opcode == OpLoad;
        instruction_o.writes_local = opcode == OpDrain;
        instruction_o.uses_accumulators = 1'b1;
      end
      OpLoadParameters: begin
        instruction_o.legal = has_parameter_set && size == parameter_rows - 1;
        instruction_o.reads_local = 1'b1;
      end
      OpIdentify: begin
        instruction_o.size = '0;
        instruction_o.legal = 1'b1;
        instruction_o.writes_local = 1'b1;
      end
      default: instruction_o.legal = 1'b0;
    endcase
  end
endmodule
