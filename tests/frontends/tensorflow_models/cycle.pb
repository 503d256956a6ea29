

xPlaceholder*
dtype0

aAddV2xb*
T0

bNega*
T0

yNegb*
T0"Ð