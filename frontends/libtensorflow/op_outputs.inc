// Written by tools/tensorflow_op_outputs.py: outputs, and the ops that have them.
{"",
 "Abort Assert AssignAddVariableOp AssignSubVariableOp AssignVariableOp Attr AttrBool "
 "AttrBoolList AttrDefault AttrEmptyListDefault AttrEnum AttrEnumList AttrFloat "
 "AttrListDefault AttrListMin AttrListTypeDefault AttrMin AttrPartialShape "
 "AttrPartialShapeList AttrShape AttrShapeList AttrTypeDefault CalibrationStatisticsSaver "
 "ConstructionFails ConsumeMutexLock ControlTrigger DefaultAttrs DeleteMemoryCache "
 "DeleteRandomSeedGenerator DeleteRpcFutureResource DeleteSeedGenerator DeleteSessionTensor "
 "DestroyResourceOp DisableCopyOnRead DistributedSave DumpTensor FileSystemSetConfiguration "
 "FloatInput FuncAttr FuncListAttr ImportEvent InPolymorphicTwice InitializeTable "
 "InitializeTableFromTextFile InitializeTableFromTextFileV2 InitializeTableV2 IntInput "
 "IntInputFloatInput ListInput LookupTableImport LookupTableImportV2 LookupTableInsert "
 "LookupTableInsertV2 LookupTableRemoveV2 MapClear MergeV2Checkpoints NInPolymorphicTwice "
 "NInTwice NInTwoTypeVariables NIntsIn NPolymorphicIn NPolymorphicRestrictIn NegTrain NoOp "
 "None Old OpWithFutureDefaultAttr OrderedMapClear PrintV2 QueueClose QueueCloseV2 "
 "QueueEnqueue QueueEnqueueMany QueueEnqueueManyV2 QueueEnqueueV2 RefIn RefInputFloatInput "
 "RefInputIntInput ReservedAttr ReservedInput ResourceCreateOp ResourceScatterAdd "
 "ResourceScatterDiv ResourceScatterMax ResourceScatterMin ResourceScatterMul "
 "ResourceScatterNdAdd ResourceScatterNdMax ResourceScatterNdMin ResourceScatterNdSub "
 "ResourceScatterNdUpdate ResourceScatterSub ResourceScatterUpdate "
 "ResourceStridedSliceAssign ResourceUsingOp RngSkip RpcServerRegister RpcServerStart Save "
 "SaveSlices SaveV2 SdcaShrinkL1 Send SleepOp StackClose StackCloseV2 "
 "StoreMinibatchStatisticsInFdo StringListAttr SyncDevice TensorArrayClose "
 "TensorArrayCloseV2 TensorArrayCloseV3 TwoFloatInputs TwoIntInputs TwoRefsIn TypeList "
 "TypeListRestrict TypeListTwice UpdateTaskIdAndGlobalCoreArray WriteFile"},
{"&1 1", "RefOutputFloatOutput"},
{"&3", "RefOutput"},
{"&7",
 "FIFOQueue FakeQueue HashTable MutableDenseHashTable MutableHashTable "
 "MutableHashTableOfTensors PaddingFIFOQueue PriorityQueue RandomShuffleQueue Stack "
 "TensorArray"},
{"&T",
 "Assign AssignAdd AssignSub RefEnter RefExit RefIdentity RefNextIteration RefOut RefSelect "
 "ScatterAdd ScatterDiv ScatterMax ScatterMin ScatterMul ScatterNdAdd ScatterNdMax "
 "ScatterNdMin ScatterNdSub ScatterNdUpdate ScatterSub ScatterUpdate StridedSliceAssign"},
{"&T &T", "RefSwitch"},
{"&T 3", "RefMerge"},
{"&dtype", "TemporaryVariable Variable VariableV2"},
{"1",
 "A AdjustContrast AudioSpectrogram B CropAndResize EditDistance ExtractGlimpse "
 "ExtractGlimpseV2 FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars "
 "FakeQuantWithMinMaxVarsPerChannel FloatOutput KmeansPlusPlusInitialization "
 "KthOrderStatistic LoadAndRemapMatrix MakeUnique Mfcc ResizeArea ResizeBicubic "
 "ResizeBilinear RiscRandomUniform ScaleAndTranslate Simple SparseMatMul TensorArrayScatter "
 "TensorArrayScatterV2 TensorArrayScatterV3 TensorArraySplit TensorArraySplitV2 "
 "TensorArraySplitV3 TensorArrayUnpack TensorArrayWrite TensorArrayWriteV2 "
 "TensorArrayWriteV3 TwoFloatInputsFloatOutput"},
{"1 1",
 "CTCLossV2 GenerateBoundingBoxProposals RequantizationRange RequantizationRangePerChannel "
 "TwoFloatOutputs"},
{"1 1 1 1 1", "FiveFloatOutputs"},
{"1 1 1 3", "CombinedNonMaxSuppression"},
{"1 1 1 9", "CustomAggregator"},
{"1 1*num_sparse_features 1*num_dense_features", "SdcaOptimizer SdcaOptimizerV2"},
{"1 3", "DecodeWav Foo1 Foo2 Foo3 TopKUnique TopKWithUnique"},
{"1 7", "FloatOutputStringOutput Namespace>TestStringOutput TestStringOutput"},
{"10",
 "All Any ApproximateEqual Equal Greater GreaterEqual InTopK InTopKV2 IsFinite IsInf IsNan "
 "IsResourceHandleRefCounting IsTensorFloat32Enabled IsVariableInitialized Less LessEqual "
 "LogicalAnd LogicalNot LogicalOr LoopCond NotEqual OptionalHasValue QueueIsClosed "
 "QueueIsClosedV2 RegexFullMatch ResourceInitializedOp RiscBinaryComparison RiscIsFinite "
 "RiscLogicalAnd RiscLogicalNot RiscLogicalOr StaticRegexFullMatch TensorMapHasKey ToBool "
 "VarIsInitializedOp"},
{"2", "Timestamp"},
{"20",
 "AnonymousHashTable AnonymousMutableDenseHashTable AnonymousMutableHashTable "
 "AnonymousMutableHashTableOfTensors DummyIterationCounter DummyMemoryCache "
 "DummySeedGenerator ExperimentalStatsAggregatorHandle ExperimentalThreadPoolHandle "
 "FIFOQueueV2 GetSessionHandleV2 HashTableV2 MakeWeakResourceHandle MutableDenseHashTableV2 "
 "MutableHashTableOfTensorsV2 MutableHashTableV2 MutexV2 PaddingFIFOQueueV2 PriorityQueueV2 "
 "RandomShuffleQueueV2 RpcServer StackV2 StatsAggregatorHandle StatsAggregatorHandleV2 "
 "StubResourceHandleOp ThreadPoolHandle VarHandleOp"},
{"20 1", "TensorArrayV3"},
{"20 21", "AnonymousMemoryCache AnonymousRandomSeedGenerator AnonymousSeedGenerator RpcCall"},
{"20 7", "RpcClient"},
{"21",
 "CompositeTensorVariantFromComponents CompressElement EmptyTensorList EmptyTensorMap "
 "MergeDedupData MutexLock OptionalFromValue OptionalNone Prelinearize PrelinearizeTuple "
 "RaggedTensorToVariant TensorListConcatLists TensorListFromTensor TensorListPushBack "
 "TensorListPushBackBatch TensorListReserve TensorListResize TensorListScatter "
 "TensorListScatterIntoExistingList TensorListScatterV2 TensorListSetItem TensorListSplit "
 "TensorMapErase TensorMapInsert WindowOp"},
{"21 element_dtype", "TensorListPopBack"},
{"23 23", "StatelessRandomGetKeyCounter"},
{"23 23 3", "StatelessRandomGetKeyCounterAlg"},
{"3",
 "Bucketize ComputeDedupDataSize ComputeDedupDataSizeV2 ComputeDedupDataTupleMask "
 "ComputeDedupDataTupleMaskV2 DeviceIndex GetTpuTaskId GraphDefVersion IntInputIntOutput "
 "IntOutput MapIncompleteSize MapSize NonMaxSuppression NonMaxSuppressionV2 "
 "NonMaxSuppressionV3 NonMaxSuppressionWithOverlaps OpWithDefaultAttr "
 "OrderedMapIncompleteSize OrderedMapSize QueueSize QueueSizeV2 Rank "
 "RefInputFloatInputIntOutput RequiresOlderGraphVersion SetSize StatelessRandomGetAlg "
 "StringLength TensorArraySize TensorArraySizeV2 TensorArraySizeV3 TensorListLength "
 "TensorMapSize TwoFloatInputsIntOutput UnicodeScript"},
{"3 1", "IntOutputFloatOutput"},
{"3 3", "GetStatsFromListOfSparseCoreCooTensors NonMaxSuppressionV4 TwoIntOutputs"},
{"3 3 1", "ConvertToCooTensor"},
{"3 3 1 3", "SortListOfSparseCoreCooTensors"},
{"3 3 1 9 3 3 3", "GetMinibatchSplitsWithPhysicalReplica"},
{"3 3 3 1 3 3 3",
 "ConvertToSparseCoreCsrWrappedCooTensor GetMinibatchesInCsrWithPhysicalReplica"},
{"3 9 1", "ComputeAccidentalHits"},
{"3 T=1 3", "NonMaxSuppressionV5"},
{"3 output_types", "DecodeProtoV2"},
{"3*N", "NIntsOut NIntsOutDefault"},
{"3*n_a", "SimpleStruct"},
{"3*n_a 1", "MixedStruct"},
{"3*n_a 9*n_b t_c", "ComplexStruct"},
{"3*num_sc_per_chip 3*num_sc_per_chip 1*num_sc_per_chip", "ConvertToListOfSparseCoreCooTensors"},
{"4", "DecodeAndCropJpeg DecodeBmp DecodeGif DecodeJpeg Fingerprint PopulationCount"},
{"7",
 "AsString DecodeBase64 DecodeCompressed DecodeJSONExample DevicePlacementOp "
 "DtypeWithDefaultOp EncodeBase64 EncodeJpeg EncodeJpegVariableQuality EncodePng EncodeProto "
 "EncodeWav Fact GetOptions GetSessionHandle KernelLabel KernelLabelRequired MatchingFiles "
 "ReadFile RecordInput ReduceJoin RegexReplace SerializeTensor ShardedFilename "
 "ShardedFilespec StaticRegexReplace StringFormat StringJoin StringLower StringStrip "
 "StringUpper Substr TensorArrayV2 UnicodeEncode UnicodeTranscode UnsortedSegmentJoin "
 "WorkerHeartbeat"},
{"7 3 9 3 9 3 3", "Skipgram"},
{"7 Tsplits=9", "StringNGrams"},
{"8", "BatchFFT BatchFFT2D BatchFFT3D BatchIFFT BatchIFFT2D BatchIFFT3D"},
{"9",
 "AddManySparseToTensorsMap AddSparseToTensorsMap ComputeBatchSize GetDeadline GlobalIterId "
 "Int64Output IntAttr KMC2ChainInitialization LookupTableSize LookupTableSizeV2 "
 "RngReadAndSkip SdcaFprint StringToHashBucket StringToHashBucketFast "
 "StringToHashBucketStrong Where"},
{"9 1", "NearestNeighbors"},
{"9 1 1",
 "AllCandidateSampler FixedUnigramCandidateSampler LearnedUnigramCandidateSampler "
 "LogUniformCandidateSampler ThreadUnsafeUnigramCandidateSampler UniformCandidateSampler"},
{"9 3", "GenerateVocabRemapping"},
{"9 7", "RpcCheckStatus"},
{"9 7 9", "SparseCrossV2 StringSplit StringSplitV2"},
{"9 9", "SparseReshape"},
{"9 9 9", "SparseCrossHashed"},
{"9 9 9 T=1", "CTCGreedyDecoder"},
{"9 T", "SparseReorder SparseSparseMaximum SparseSparseMinimum"},
{"9 T 10 9", "RaggedFillEmptyRows SparseFillEmptyRows"},
{"9 T 9",
 "DenseToDenseSetOperation DenseToSparseSetOperation RaggedTensorToSparse SparseAdd "
 "SparseConcat SparseReduceMaxSparse SparseReduceSumSparse SparseSlice "
 "SparseToSparseSetOperation"},
{"9 dtype 9", "DeserializeManySparse DeserializeSparse TakeManySparseFromTensorsMap"},
{"9 dtypes", "MapUnstageNoKey OrderedMapUnstageNoKey"},
{"9 out_type 9", "SparseCross"},
{"9 output_type 9", "DenseCountSparseOutput RaggedCountSparseOutput SparseCountSparseOutput"},
{"9*Ncontext_sparse context_sparse_types 9*Ncontext_sparse Tcontext_dense 9*Nfeature_list_sparse feature_list_sparse_types 9*Nfeature_list_sparse feature_list_dense_types",
 "ParseSingleSequenceExample"},
{"9*Ncontext_sparse context_sparse_types 9*Ncontext_sparse Tcontext_dense 9*Nfeature_list_sparse feature_list_sparse_types 9*Nfeature_list_sparse feature_list_dense_types 9*Nfeature_list_dense",
 "ParseSequenceExample"},
{"9*Ncontext_sparse context_sparse_types 9*Ncontext_sparse Tcontext_dense context_ragged_value_types context_ragged_split_types 9*Nfeature_list_sparse feature_list_sparse_types 9*Nfeature_list_sparse feature_list_dense_types 9*Nfeature_list_dense feature_list_ragged_value_types feature_list_ragged_split_types feature_list_ragged_split_types",
 "ParseSequenceExampleV2"},
{"9*Nsparse sparse_types 9*Nsparse Tdense", "ParseExample"},
{"9*num_sparse sparse_types 9*num_sparse Tdense", "ParseSingleExample"},
{"9*num_sparse sparse_types 9*num_sparse Tdense ragged_value_types ragged_split_types",
 "ParseExampleV2"},
{"9*num_split T*num_split 9*num_split", "SparseSplit"},
{"9*top_paths 9*top_paths 9*top_paths T=1", "CTCBeamSearchDecoder"},
{"DstT", "Cast RiscBitcast RiscCast RiscCondition"},
{"OUT_TYPE", "DecodeCSV"},
{"T",
 "Abs AccumulateNV2 Acos Acosh Add AddN AddV2 AllToAll Asin Asinh Atan Atan2 Atanh AvgPool "
 "AvgPool3D BandedTriangularSolve BatchCholesky BatchMatMul BatchMatMulV2 "
 "BatchMatrixBandPart BatchMatrixDeterminant BatchMatrixDiag BatchMatrixDiagPart "
 "BatchMatrixInverse BatchMatrixSetDiag BatchMatrixSolve BatchMatrixSolveLs "
 "BatchMatrixTriangularSolve BatchNormWithGlobalNormalization BatchSelfAdjointEig "
 "BatchToSpace BatchToSpaceND BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 "
 "BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 Betainc BiasAdd BiasAddV1 Binary "
 "Bincount BitwiseAnd BitwiseOr BitwiseXor BroadcastTo Ceil CheckNumerics CheckNumericsV2 "
 "CheckPinned Cholesky ClipByValue Concat ConcatV2 ConjugateTranspose Conv Conv2D "
 "Conv2DBackpropFilter Conv2DBackpropFilterV2 Conv2DBackpropInput Conv2DBackpropInputV2 "
 "Conv3D Conv3DBackpropFilter Conv3DBackpropFilterV2 Conv3DBackpropInput "
 "Conv3DBackpropInputV2 Copy CopyHost CopyOp CopyToMesh Cos Cosh CountUpTo Cross "
 "CrossReplicaSum Cumprod Cumsum CumulativeLogsumexp DTensorAllGather DTensorAllReduce "
 "DTensorAllScatter DTensorAllToAll DTensorReduceScatter Dawsn DeepCopy DenseBincount "
 "DepthToSpace DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter "
 "DepthwiseConv2dNativeBackpropInput DestroyTemporaryVariable Diag DiagPart Digamma "
 "Dilation2D Dilation2DBackpropFilter Dilation2DBackpropInput Div DivNoNan DynamicStitch "
 "Einsum Elu EnsureShape Enter Erf Erfc Erfinv EuclideanNorm Exit Exp ExpandDims Expint "
 "Expm1 ExtractImagePatches ExtractVolumePatches Fill Floor FloorDiv FloorMod For FresnelCos "
 "FresnelSin FusedPadConv2D FusedResizeAndPadConv2D GuaranteeConst Identity IdentityN Igamma "
 "Igammac InplaceAdd InplaceSub InplaceUpdate Inv Invert L2Loss LeftShift Lgamma LinSpace "
 "ListOutput Log Log1p LogSoftmax MatMul MatrixBandPart MatrixDeterminant MatrixDiag "
 "MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 MatrixDiagV2 MatrixDiagV3 "
 "MatrixExponential MatrixInverse MatrixLogarithm MatrixSetDiag MatrixSetDiagV2 "
 "MatrixSetDiagV3 MatrixSolve MatrixSolveLs MatrixSquareRoot MatrixTriangularSolve Max "
 "MaxPool3D Maximum Mean Min Minimum MirrorPad Mod Mul MulNoNan Ndtri Neg NextIteration "
 "NthElement OneHot OnesLike OutT OutTypeList Pack Pad PadV2 ParallelConcat "
 "ParallelDynamicStitch Polygamma Polymorphic PolymorphicOut Pow Print Prod "
 "QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 "
 "QuantizeAndDequantizeV4 RaggedBincount RaggedTensorToTensor RandomCrop RandomGamma "
 "RandomShuffle RealDiv Reciprocal Relayout RelayoutLike Relu Relu6 Reshape "
 "ResizeNearestNeighbor ResourceCountUpTo Restrict Reverse ReverseSequence ReverseV2 "
 "RightShift Rint RiscAbs RiscAdd RiscBinaryArithmetic RiscBroadcast RiscCeil RiscCholesky "
 "RiscConcat RiscConv RiscCos RiscDiv RiscDot RiscExp RiscFloor RiscLog RiscMax RiscMin "
 "RiscMul RiscNeg RiscPad RiscPool RiscPow RiscReduce RiscRem RiscReshape RiscReverse "
 "RiscScatter RiscSign RiscSlice RiscSort RiscSqueeze RiscSub RiscTranspose "
 "RiscTriangularSolve RiscUnary RiscWhile Roll Round Rsqrt ScatterNd ScatterNdNonAliasingAdd "
 "SegmentMax SegmentMaxV2 SegmentMean SegmentMin SegmentMinV2 SegmentProd SegmentProdV2 "
 "SegmentSum SegmentSumV2 Select SelectV2 SelfAdjointEig Selu Sigmoid Sign Sin Sinh "
 "SleepIdentityOp Slice Snapshot Softmax Softplus Softsign SpaceToBatch SpaceToBatchND "
 "SpaceToDepth SparseBincount SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul "
 "SparseReduceMax SparseReduceSum SparseSegmentMean SparseSegmentMeanWithNumSegments "
 "SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments SparseSegmentSum "
 "SparseSegmentSumWithNumSegments SparseSoftmax SparseTensorDenseAdd SparseTensorDenseMatMul "
 "SparseToDense Spence Sqrt Square SquaredDifference Squeeze StackPush StackPushV2 "
 "StatelessShuffle StatelessWhile StridedSlice Sub Sum Tan Tanh TensorScatterAdd "
 "TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate "
 "TensorStridedSliceUpdate TestAttr Tile Transpose TridiagonalMatMul TridiagonalSolve "
 "TruncateDiv TruncateMod Unary Unbatch UnsortedSegmentMax UnsortedSegmentMin "
 "UnsortedSegmentProd UnsortedSegmentSum While Xdivy Xlog1py Xlogy ZerosLike Zeta"},
{"T 1 1", "QuantizeV2"},
{"T 3", "ApproxTopK Merge TopK"},
{"T 9 9", "Batch FractionalAvgPool FractionalMaxPool"},
{"T T",
 "BatchSelfAdjointEigV2 LogMatrixDeterminant Qr SelfAdjointEigV2 "
 "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits Switch"},
{"T T 1",
 "SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 "
 "StatelessSampleDistortedBoundingBox"},
{"T T T", "BatchSvd Svd"},
{"T T T T", "GRUBlockCell"},
{"T T T T T", "FusedBatchNorm"},
{"T T T T T T T", "BlockLSTM BlockLSTMV2 LSTMBlockCell"},
{"T Targmax=9", "MaxPoolWithArgmax"},
{"T U U U U", "FusedBatchNormV2"},
{"T U U U U U", "FusedBatchNormV3"},
{"T index_type=3", "TopKV2"},
{"T out_idx=3", "ListDiff Unique UniqueV2"},
{"T out_idx=3 out_idx=3", "UniqueWithCounts UniqueWithCountsV2"},
{"T output_idx_type=3", "Lu"},
{"T*N", "NPolymorphicOut NPolymorphicRestrictOut"},
{"T*num", "Unpack"},
{"T*num_partitions", "DynamicPartition"},
{"T*num_split", "Split SplitV"},
{"T=1",
 "AdjustContrastv2 AdjustHue AdjustSaturation DrawBoundingBoxes DrawBoundingBoxesV2 HSVToRGB "
 "LRN LeakyRelu MaxPool MaxPoolV2 NextAfter RGBToHSV"},
{"T=1 T=1", "CTCLoss"},
{"T=10*N", "NPolymorphicOutDefault"},
{"T=3", "BroadcastArgs DataFormatDimMap DataFormatVecPermute InvertPermutation"},
{"T=7", "PolymorphicDefaultOut"},
{"T=8", "Conj"},
{"Tcomplex=8",
 "FFT FFT2D FFT3D FFTND IFFT IFFT2D IFFT3D IFFTND RFFT RFFT2D RFFT3D RFFTND RiscFft"},
{"Tcomponents", "CompositeTensorVariantToComponents"},
{"Tidx=3", "Range UnravelIndex"},
{"Tkeys Tvalues", "LookupTableExport LookupTableExportV2"},
{"Tout",
 "BatchFunction BatchMatMulV3 Case EagerPyFunc If LookupTableFind LookupTableFindV2 "
 "PartitionedCall PyFunc PyFuncStateless RandomUniformInt RemoteCall RpcGetValue "
 "StatefulPartitionedCall StatelessCase StatelessIf StochasticCastToInt UniformDequantize "
 "UniformQuantize UniformRequantize"},
{"Tout Tout", "Eig"},
{"Tout=1", "Angle ComplexAbs Imag Real RiscImag RiscReal"},
{"Tout=8", "Complex"},
{"Toutputs", "MlirPassthroughOp"},
{"Tparams", "Gather GatherNd GatherV2 RiscGather"},
{"Treal=1", "IRFFT IRFFT2D IRFFT3D IRFFTND"},
{"Tsplits=9 3", "UnicodeDecode"},
{"Tsplits=9 3 9", "UnicodeDecodeWithOffsets"},
{"Tsplits=9 T=3", "RaggedRange"},
{"Tsplits=9*OUTPUT_RAGGED_RANK Tvalues", "RaggedGather"},
{"Tsplits=9*output_ragged_rank Tvalues", "RaggedTensorFromVariant"},
{"component_types",
 "QueueDequeue QueueDequeueMany QueueDequeueManyV2 QueueDequeueUpTo QueueDequeueUpToV2 "
 "QueueDequeueV2"},
{"dt", "Restore RestoreSlice"},
{"dtype",
 "Const Empty FakeParam GetSessionTensor HostConst ImageProjectiveTransformV2 "
 "ImageProjectiveTransformV3 ImmutableConst ParameterizedTruncatedNormal Placeholder "
 "PlaceholderV2 PlaceholderWithDefault RandomIndexShuffle RandomPoisson RandomStandardNormal "
 "RandomUniform ReadVariableOp ResourceGather ResourceGatherNd "
 "StatelessParameterizedTruncatedNormal StatelessRandomGammaV2 StatelessRandomGammaV3 "
 "StatelessRandomPoisson StatelessRandomUniformInt StatelessRandomUniformIntV2 "
 "TensorArrayGather TensorArrayGatherV2 TensorArrayGatherV3 TensorArrayPack TensorArrayRead "
 "TensorArrayReadV2 TensorArrayReadV3 TruncatedNormal"},
{"dtype 9", "TensorArrayConcat TensorArrayConcatV2 TensorArrayConcatV3"},
{"dtype=1",
 "Dequantize SobolSample StatefulStandardNormal StatefulStandardNormalV2 "
 "StatefulTruncatedNormal StatefulUniform StatelessRandomNormal StatelessRandomNormalV2 "
 "StatelessRandomUniform StatelessRandomUniformV2 StatelessTruncatedNormal "
 "StatelessTruncatedNormalV2"},
{"dtype=23",
 "StatefulUniformFullInt StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2"},
{"dtype=3", "HistogramFixedWidth"},
{"dtype=4", "DecodeImage DecodeJxl DecodePng DecodeWebP"},
{"dtype=9",
 "NonDeterministicInts RandomPoissonV2 StatefulRandomBinomial StatefulUniformInt "
 "StatelessRandomBinomial"},
{"dtypes",
 "DTensorRestoreV2 MapPeek MapUnstage OrderedMapPeek OrderedMapUnstage RestoreV2 Unstage"},
{"elem_type", "StackPop StackPopV2"},
{"element_dtype", "TensorListGather TensorListGetItem TensorListStack"},
{"element_dtype 9", "TensorListConcat TensorListConcatV2"},
{"integer_type float_type", "SplitDedupData"},
{"key_dtype", "TensorMapStackKeys"},
{"out_type", "DecodePaddedRaw DecodeRaw ParseTensor"},
{"out_type 1 1", "QuantizeDownAndShrinkRange Requantize"},
{"out_type=1", "StringToNumber"},
{"out_type=12 1 1", "RequantizePerChannel"},
{"out_type=17", "AudioMicrofrontend"},
{"out_type=3", "LowerBound RiscShape Shape Size UpperBound VariableShape"},
{"out_type=3*N", "ShapeN"},
{"out_type=7", "SerializeManySparse SerializeSparse"},
{"out_values_type out_row_splits_type", "RaggedCross"},
{"output_dtype=1 3", "IsotonicRegression"},
{"output_dtype=9", "Multinomial StatelessMultinomial"},
{"output_type=3", "ExtractJpegShape"},
{"output_type=9", "ArgMax ArgMin"},
{"output_types", "GetElementAtIndex MapDefun OptionalGetValue UncompressElement"},
{"shape_type", "TensorListElementShape"},
{"shape_type=3*N", "ConcatOffset"},
{"t", "OutTypeListRestrict"},
{"tensor_type", "Recv"},
{"type", "Bitcast"},
{"value_dtype", "TensorMapLookup"},
